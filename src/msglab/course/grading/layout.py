"""Which folders of an export hold several students, and so are nobody's own."""

from collections import defaultdict
from pathlib import PurePosixPath

from .names import Stamp, is_signed, lesson_in, name_in, original_of, stamp_in
from .work import Lessons, Work

_TOP = PurePosixPath()


def stamp_on(work: Work) -> Stamp | None:
    """The outermost that a platform has put in its path."""
    return next(filter(None, map(stamp_in, work.path.parts)), None)


class Layout:
    def __init__(
        self, name: str, files: list[Work], lessons: Lessons, work_folders: set[PurePosixPath]
    ) -> None:
        """`work_folders` are those that `msglab start` made."""
        self.name, self.files, self.lessons = name, files, lessons
        self._work_folders = work_folders
        self._inside: dict[PurePosixPath, list[Work]] = {}  # each folder's files, at any depth
        for work in files:
            for folder in work.path.parents:
                self._inside.setdefault(folder, []).append(work)
        # Unzipping often puts a folder around the whole export.
        self.wrappers = {folder for folder, inside in self._inside.items() if inside == files}
        self.groups = {folder for folder in self._inside if self._is_group(folder)}
        self.groups |= {folder for folder in self._inside if self._is_group_of_one(folder)}

    def first_name(self, work: Work, below: PurePosixPath) -> PurePosixPath | None:
        """The work's path as far as the first part, below that folder, that holds a name."""
        place = below
        for part in work.path.relative_to(below).parts:
            place /= part
            if name_in(part, self.lessons):
                return place
        return None

    def group_of(self, work: Work) -> PurePosixPath:
        """The innermost group with a name that the work is in, or else the top of the export."""
        group = _TOP
        while (place := self.first_name(work, group)) in self.groups:
            assert place
            group = place
        return group

    def is_one_learners(self) -> bool:
        """`msglab start` made it, or it has each lesson once, under the lesson's own name."""
        if _TOP in self.groups:
            return False
        if _TOP in self._work_folders:
            return True
        notebooks = [work for work in self.files if work.lesson]
        originals = {original_of(str(work.path)): work.lesson for work in notebooks}
        return (
            any(work.path.parent == _TOP for work in notebooks)
            and all(lesson_in(work.path.name, self.lessons) for work in notebooks)
            and not any(self.first_name(work, _TOP) for work in notebooks)
            and len(set(originals.values())) == len(originals)
        )

    def may_be_group(self, folder: PurePosixPath) -> bool:
        """Its lessons lie in several folders that, unlike an assignment's, nobody else has."""
        inside = self._inside.get(folder, [])
        places = {self.first_name(work, folder) for work in inside if work.lesson}
        names = {place.name for place in places if place and place in self._inside}
        return len(names) > 1 and not any(
            other.name in names and folder not in other.parents for other in self._inside
        )

    def _is_group(self, folder: PurePosixPath) -> bool:
        """It holds one lesson under two names, or files signed with two, or stamps, or a group."""
        names, signatures, places = defaultdict(set), set(), set()
        for work in self._inside[folder]:
            place = self.first_name(work, folder)
            if place and stamp_in(place.name):
                return True
            if place:
                name = name_in(place.name, self.lessons).casefold()
                places.add(place)
                if work.lesson:
                    names[work.lesson].add(name)
                if is_signed(place.name, self.lessons):
                    signatures.add(name)
        if len(signatures) > 1:
            return True
        if folder in self._work_folders:
            return False
        return any(len(each) > 1 for each in names.values()) or any(
            self._is_group(place) for place in places if place in self._inside
        )

    def _is_group_of_one(self, folder: PurePosixPath) -> bool:
        """A section with one student is known by the sections beside it."""
        if not any(group.parent == folder.parent for group in self.groups - {_TOP}):
            return False
        places = [self.first_name(work, folder) for work in self._inside[folder] if work.lesson]
        return bool(places) and all(
            place and (place in self._inside or is_signed(place.name, self.lessons))
            for place in places
        )
