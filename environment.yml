# micromamba create -f environment.yml (or conda env create), from the root of a checkout.
# Snakemake is not on conda-forge, so pip installs the rest.
name: samemodel
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
