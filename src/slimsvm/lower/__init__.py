"""KernelModel to IntegerModel: widths, tables and ranges."""
