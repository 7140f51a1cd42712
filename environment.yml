# From this folder: `conda env create -f environment.yml`, `conda activate msglab`, `msglab start`
name: msglab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - jupyterlab>=4.4
  - ipywidgets>=8.1
  - pandas>=2.2
  - matplotlib-base>=3.10  # the full package brings Qt
  - pip
  - pip:
      - .  # msglab, and with it the SDK, whose conda-forge build can lag behind
