from . import views as views
from .api.check import check_request as check_request
from .api.explain import explain_cache as explain_cache
from .api.files import DATA as DATA
from .api.models import cost as cost
from .api.rules import Problem as Problem
from .client import connect as connect
from .client import connect_async as connect_async
from .client import describe as describe
from .course.check import check as check
from .loop import GaveUp as GaveUp
from .loop import run_conversation as run_conversation
from .settings import SetupError as SetupError
from .sim.simulator import Simulator as Simulator
from .stream.clock import clock as clock
from .stream.recorder import record as record
from .stream.scanner import Scanner as Scanner
from .stream.tool_input import ToolInput as ToolInput
from .stream.tool_input import read_tool_input as read_tool_input
from .stream.trace import Trace as Trace

MODEL: str
