# SPDX-License-Identifier: GPL-2.0
#
# Copy this to .github/workflows/rdma.yml. Set the repository variable
# RXE_REPOSITORY to the OWNER/NAME of your copy of soft-RoCE, and put your own
# command into the step "Test".
name: RDMA
on: [push, pull_request]

jobs:
  rdma:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.RXE_REPOSITORY }}
          path: .rxe

      - name: Install rxe-run
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends \
            bc bison debian-archive-keyring flex gcc ibverbs-providers iproute2 kmod \
            libc6-dev librdmacm-dev make mmdebstrap patch python3 tcpdump xz-utils
          sudo make -C .rxe install-scripts

      - name: Restore the guest
        id: guest
        uses: actions/cache/restore@v4
        with:
          path: ~/.cache/rxe
          key: rxe-ubuntu-24.04-${{ hashFiles('.rxe/drivers/**', '.rxe/scripts/vm/**') }}

      # The kernel's source and objects are needed again only for another driver.
      - name: Build the guest
        if: steps.guest.outputs.cache-hit != 'true'
        run: |
          rxe-run -- true
          rm -rf ~/.cache/rxe/apt ~/.cache/rxe/build

      # It is saved before the test, so that a failure does not cost the next run a build.
      - name: Save the guest
        if: steps.guest.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/rxe
          key: ${{ steps.guest.outputs.cache-primary-key }}

      - name: Test
        run: rxe-run --nodes 3 --loss 1% --timeout 20min --pcap out.pcap -- ./run-my-tests

      - name: Keep the capture
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: capture
          path: out.pcap
          if-no-files-found: ignore
