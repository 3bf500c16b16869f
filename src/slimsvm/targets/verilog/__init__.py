"""Write, and synthesise, an FPGA core. Only `plan` and `toolchain` work without the extra."""
