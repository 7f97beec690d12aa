# torch comes from here, since pip's build for Linux brings gigabytes of CUDA libraries.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu
  - pip
