import numpy as np

import mpnet


def call_model(kind, model, *, compute_type="float32", seed=None, save=None, **inputs):
    """The fields that MPNet`kind` gives. With a seed, it is new, and `model` is its config.json."""
    kind = getattr(mpnet, f"MPNet{kind}")
    if seed is None:
        model = kind.from_pretrained(model, compute_type=compute_type)
    else:
        model = kind(mpnet.MPNetConfig.from_json_file(model), seed=seed, compute_type=compute_type)
    if save:
        model.save_pretrained(save)
    fields = dict(model(**inputs)) if inputs else {}
    return {name: np.array(value) for name, value in fields.items() if value is not None}
