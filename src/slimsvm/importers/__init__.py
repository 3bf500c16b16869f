"""scikit-learn and LIBSVM models to a KernelModel."""
