"""The reference SVM: one tuner for designs and studies."""
