# SPDX-License-Identifier: GPL-2.0
#
# An image with rxe-run and its guest. Build it in a checkout of soft-RoCE, and
# run it in your own project. It needs no privileges and no devices.
#
#   docker build -t rxe-run -f examples/ci/Dockerfile .
#   docker run --rm -i --user "$(id -u):$(id -g)" -v "$PWD:/work" rxe-run \
#       rxe-run --nodes 3 --loss 1% -- ./run-my-tests
FROM debian:13

RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bc bison debian-archive-keyring flex gcc ibverbs-providers iproute2 kmod \
        libc6-dev librdmacm-dev make mmdebstrap patch python3 tcpdump xz-utils \
    && rm -rf /var/lib/apt/lists/*

COPY Makefile /usr/src/rxe/
COPY drivers /usr/src/rxe/drivers
COPY scripts /usr/src/rxe/scripts
ENV RXE_CACHE=/var/cache/rxe
RUN make -C /usr/src/rxe install-scripts \
    && useradd --create-home tester \
    && install -d -o tester "$RXE_CACHE" /work

# This layer is the cache, and any user may add to it. The kernel's source and
# objects are needed again only for another driver.
USER tester
WORKDIR /work
RUN rxe-run -- true \
    && rm -rf "$RXE_CACHE/apt" "$RXE_CACHE/build" "$RXE_CACHE/logs" \
    && chmod -R a+rwX "$RXE_CACHE"
