# One image for every role. From the repository's root:
#   docker build --file deploy/Dockerfile --tag gradwire:VERSION .
FROM python:3.11-slim
ARG PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /usr/src/gradwire

# The dependencies come first, so that a change to the code reuses their layer.
# PyPI's torch would bring several GB of CUDA.
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*project['dependencies'], *project['optional-dependencies']['privacy'], sep='\n')" \
      > requirements.txt \
 && pip install --constraint constraints.txt --no-deps \
      --index-url https://download.pytorch.org/whl/cpu torch \
 && pip install --constraint constraints.txt --requirement requirements.txt \
 && cd /usr/local/lib/python3*/*-packages \
 && rm -rf torch/include torch/test pyarrow/include pandas/tests

# numba reads only a cache that it could also write to, and the root filesystem may be read-only.
# So the loops are compiled once, here, and `gradwire` is a script that first copies them to /tmp.
COPY . .
RUN pip install --no-deps . \
 && NUMBA_CACHE_DIR=/opt/gradwire/numba \
      python -c "import gradwire_core.models.kernels.loops; \
from gradwire_core.wire.codecs import integers, lossless" \
 && printf '%s\n' '#!/bin/sh' 'cp -ru /opt/gradwire/numba /tmp' 'exec /usr/local/bin/gradwire "$@"' \
      | install -D /dev/stdin /opt/gradwire/bin/gradwire

# Any user will do: nothing is written outside /tmp, and USER stands in for a passwd entry.
ENV PATH=/opt/gradwire/bin:$PATH USER=gradwire PYTHONUNBUFFERED=1 \
    HOME=/tmp GRADWIRE_CACHE=/tmp/gradwire NUMBA_CACHE_DIR=/tmp/numba
# The allocator as in a local run: see launch/standby.py.
ENV THP_MEM_ALLOC_ENABLE=1 GLIBC_TUNABLES=glibc.malloc.tcache_count=0
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["gradwire"]
