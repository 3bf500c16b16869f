"""Write, build, run and measure an IntegerModel."""
