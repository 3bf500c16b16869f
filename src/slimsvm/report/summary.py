"""A design's figures as plain data: summary.json."""

from __future__ import annotations

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from slimsvm.evidence.pipeline import Design
from slimsvm.report.robustness import robustness_summary
from slimsvm.report.scarcity import more_data_summary


def summarise(design: Design, name: str) -> dict[str, Any]:
    model, schema, found = design.model, design.partition.data.schema, design.search
    used = set(model.encoder.features.tolist())
    unmeasured = dict.fromkeys(("flash_bytes", "stack_bytes", "instructions"))
    noisy, reference_noisy = design.noisy_accuracies or (None, None)
    commonest = design.training.class_counts.argmax()
    accuracies = {
        "test_accuracy": design.accuracy.value,
        "test_interval": list(design.accuracy.interval),
        "test_balanced_accuracy": design.accuracy.balanced,
        "reference_accuracy": design.reference_accuracy.value,
        "reference_interval": list(design.reference_accuracy.interval),
        "reference_balanced_accuracy": design.reference_accuracy.balanced,
    }
    return {
        "slimsvm": version("slimsvm"),
        "name": name,
        "hash": f"{model.hash:08X}",
        "seed": design.request.seed,
        "rows": len(design.partition.data),
        "features": len(schema.features),
        "classes": [str(label) for label in schema.labels],
        "label_column": schema.label_column,
        "group_column": design.partition.data.group_column,
        "ordered": design.partition.data.ordered,
        "class_weight": "balanced" if design.request.balanced else None,
        "feature_names": list(schema.features),
        "used_features": [name for at, name in enumerate(schema.features) if at in used],
        "dropped_features": [name for at, name in enumerate(schema.features) if at not in used],
        "training_rows": len(design.training),
        "search_rows": found.rows if found else None,
        "test_rows": len(design.test),
        "split": design.partition.kind,
        "split_description": design.partition.description,
        "test_groups": design.partition.test.present_groups,
        "seen_test_groups": list(design.partition.seen_groups),
        "seen_test_rows": design.partition.seen_rows,
        "commonest_class": str(schema.labels[commonest]),
        "commonest_class_accuracy": float(np.mean(design.test.y == commonest)),
        **(accuracies if design.held_out else dict.fromkeys(accuracies)),
        "agreement": design.agreement,
        "agreement_interval": None if design.held_out else list(design.accuracy.interval),
        "recall": design.accuracy.recall,
        "confusion": design.accuracy.confusion.tolist(),
        "reference_recall": design.reference_accuracy.recall,
        "reference_vectors": len(design.reference.vectors),
        "reference_cell": found
        and {"scaling": found.scaling.value, "C": found.best.value, "gamma": found.best.gamma},
        "validated_loss": design.chosen.loss,
        "kind": design.chosen.kind,
        "vectors": len(model.vectors),
        "dimensions": model.vectors.shape[1],
        "vector_bits": model.vector_bits,
        "weight_bits": model.weight_bits,
        "target": design.request.target,
        "table_bytes": design.chosen.table_bytes,
        **(asdict(design.measurement) if design.measurement else unmeasured),
        "precision": asdict(design.precision),
        "noise": robustness_summary(design.robustness),
        "snr": design.request.snr,
        "adc_bits": design.request.adc_bits,
        "noisy_accuracy": noisy,
        "reference_noisy_accuracy": reference_noisy,
        "more_data": more_data_summary(design.curve, len(design.training)),
        "c_rows_checked": design.rows_checked,
        "candidates": [
            {
                "kind": candidate.kind,
                "vectors": len(candidate.model.vectors),
                "features": len(candidate.model.encoder.features),
                "vector_bits": candidate.model.vector_bits,
                "table_bytes": candidate.table_bytes,
                "flash_bytes": candidate.flash_bytes,
                "counted_loss": candidate.counted_loss,
                "loss": candidate.loss,
                "keeps_small_classes": not candidate.lost_classes,
                "chosen": candidate is design.chosen,
            }
            for candidate in sorted(design.candidates, key=lambda candidate: candidate.size)
        ],
        "notes": list(design.notes),
    }
