# The dependencies of pyproject.toml, with the extras audio, encoders and dask. The project itself
# is not installed: MLflow shares one environment among all checkouts that have this same file.
name: accentsep
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - charset-normalizer>=3.4
      - cyclopts>=5
      - filelock>=3.16
      - jinja2>=3.1
      - joblib>=1.5
      - matplotlib>=3.10
      - mlflow>=3.19,<4
      - numba>=0.62
      - numpy>=2.2
      - optuna>=5.1,<6
      - pandas>=2.2
      - pillow>=11
      - platformdirs>=4
      - pooch>=1.8
      - psutil>=6
      - pyarrow>=18
      - pydantic>=2.10
      - python-calamine>=0.12
      - scikit-learn>=1.7
      - scipy>=1.15
      - sqlalchemy>=2.1
      - threadpoolctl>=3.5
      - tqdm>=4.66
      - typing-extensions>=4.12
      - av>=19
      - diskcache>=5.6
      - kaldi-native-fbank>=1.21
      - praat-parselmouth>=0.4.7
      - soxr>=0.5
      - torch>=2.9
      - transformers>=5.20
      - dask[distributed]>=2025.1
