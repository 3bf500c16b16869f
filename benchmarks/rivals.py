"""What a firmware engineer can write in an afternoon: an 8-bit network, or a forest of small nodes.

Each rival has its own integer evaluation and the C that matches it, which takes float readings and
does no floating-point arithmetic. Unlike slimsvm's, that C does nothing about missing readings.
"""

import warnings

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from slimsvm.model.c_arrays import CType

HIDDEN_UNITS = 0, 2, 4, 8, 16, 32, 64, 128
"""None makes a linear model."""
FEW_ROWS = 1500
CODES_PER_SPREAD = 32
LARGEST_ACTIVATION = 4096
LEAVES = 3, 4, 8, 16, 64, 256, 1024
TREES = 3, 5, 9, 15, 30


def c_table(name, values):
    """In the narrowest type that holds the values."""
    values = np.ravel(values).astype(int)
    kind = CType.holding(values.min(), values.max())
    return f"static const {kind} {name}[] = {{{', '.join(map(str, values))}}};\n"


def fitted_layers(X, y, hidden, penalty):
    """(weights [input, output], biases) of each layer."""
    if not hidden:
        linear = LogisticRegression(C=1 / penalty, max_iter=300).fit(X, y)
        return [(linear.coef_.T, linear.intercept_)]
    options = {"solver": "lbfgs", "max_iter": 300}
    if len(X) >= FEW_ROWS:
        epochs = 1_000_000 // len(X)
        options = {"learning_rate_init": 0.005, "max_iter": epochs, "n_iter_no_change": 40}
    network = MLPClassifier((hidden,), alpha=penalty, random_state=0, **options).fit(X, y)
    return list(zip(network.coefs_, network.intercepts_, strict=True))


class ByteNetwork:
    """Inputs and weights of 8 bits, with one hidden layer of ReLUs or none."""

    def __init__(self, train, hidden, penalty):
        self.name = f"MLP {hidden}" if hidden else "linear"
        self.used = np.flatnonzero(np.ptp(train.X, axis=0) > 0)
        readings = train.X[:, self.used]
        fraction, self.power = np.frexp(CODES_PER_SPREAD / readings.std(axis=0))
        self.gain = np.rint(128 * fraction).clip(max=127)
        self.scale = np.ldexp(self.gain, self.power - 7)
        self.centre = np.rint(readings.mean(axis=0) * self.scale)
        codes = self.codes(train.X)
        with warnings.catch_warnings(action="ignore"):
            real = fitted_layers(codes / CODES_PER_SPREAD, train.y, hidden, penalty)

        self.layers = []
        unit = 1 / CODES_PER_SPREAD
        for weights, biases in real:
            step = np.abs(weights).max() / 127
            unit *= step
            self.layers.append((np.rint(weights / step), np.rint(biases / unit)))
            if hidden and len(self.layers) == 1:
                largest = (codes @ self.layers[0][0] + self.layers[0][1]).max()
                self.shift = int(max(largest, 0) // LARGEST_ACTIVATION).bit_length()
                unit *= 2**self.shift
        self.size = sum(weights.size + 2 * biases.size for weights, biases in self.layers)

    def codes(self, X):
        scaled = np.trunc(X[:, self.used].astype(np.float32) * self.scale)
        return (scaled - self.centre).clip(-127, 127)

    def predict(self, X):
        values = self.codes(X)
        for weights, biases in self.layers[:-1]:
            values = (values @ weights + biases).clip(min=0) // 2**self.shift
        scores = values @ self.layers[-1][0] + self.layers[-1][1]
        return scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(int)

    def _layer(self, number, inputs, finish):
        count, outputs = self.layers[number][0].shape
        return f"""row = weights{number};
        for (int unit = 0; unit < {outputs}; unit++, row += {count}) {{
            int sum = biases{number}[unit];
            for (int j = {count}; j--;) sum += row[j] * {inputs}[j];
            {finish}
        }}"""

    def code(self):
        tables = {"gain": self.gain, "power": 157 - self.power, "centre": self.centre}
        has_gaps = self.used[-1] >= len(self.used)
        if has_gaps:
            tables["used"] = self.used
        for number, (weights, biases) in enumerate(self.layers):
            tables |= {f"weights{number}": weights.T, f"biases{number}": biases}
        sizes = [len(biases) for _, biases in self.layers]
        hidden, inputs = "", "codes"
        if len(sizes) > 1:
            keep = f"hidden[unit] = sum < 0 ? 0 : sum >> {self.shift};"
            hidden, inputs = f"int hidden[{sizes[0]}]; {self._layer(0, 'codes', keep)}", "hidden"
        finish = (
            "if (sum > most) { most = sum; best = unit; }" if sizes[-1] > 1 else "best = sum > 0;"
        )
        row_type = CType.holding(-127, 127)
        text = "".join(c_table(name, values) for name, values in tables.items())
        text = text.replace("uint8_t weights", f"{row_type} weights")
        return f"""#include <stdint.h>
        {text}
        int entry(const uint32_t *readings) {{
            int8_t codes[{len(self.used)}];
            for (int j = 0; j < {len(self.used)}; j++) {{
                uint32_t bits = readings[{"used[j]" if has_gaps else "j"}];
                int shift = power[j] - (bits >> 23 & 255);
                uint32_t product = ((bits & 0x7FFFFF) | 0x800000) * gain[j];
                int code = shift > 31 ? 0 : product >> (shift < 0 ? 0 : shift);
                code = (bits >> 31 ? -code : code) - centre[j];
                codes[j] = code > 127 ? 127 : code < -127 ? -127 : code;
            }}
            const {row_type} *row;
            int best = 0, most = -INT32_MAX;
            {hidden}
            {self._layer(len(sizes) - 1, inputs, finish)}
            return best;
        }}"""


def float_ranks(values):
    """The top halves of float32 values, as integers that sort as the values do."""
    bits = np.ascontiguousarray(values, np.float32).view(np.int32)
    return np.where(bits < 0, bits ^ 0x7FFFFFFF, bits) >> 16


class SmallForest:
    """A node is a feature, half a threshold, a class to its left or none, and what lies right.

    A left branch follows its parent. A negative place is a leaf, of class -1 - place.
    """

    def __init__(self, trees, classes):
        self.name = "tree" if len(trees) == 1 else f"{len(trees)} trees"
        self.classes = classes
        columns = []
        self.roots = []
        for tree in (each.tree_ for each in trees):
            order = self._branches_depth_first(tree)
            places = -1 - tree.value[:, 0].argmax(axis=1)
            places[order] = sum(len(each) for each in columns) + np.arange(len(order))
            children = places[tree.children_left[order]], places[tree.children_right[order]]
            ranks = float_ranks(tree.threshold[order])
            columns.append(np.column_stack([tree.feature[order], ranks, *children]))
            self.roots.append(places[0])
        self.feature, self.rank, self.left, self.right = np.vstack(columns).T
        self.size = 6 * len(self.feature)

    @staticmethod
    def _branches_depth_first(tree):
        order, waiting = [], [0]
        while waiting:
            node = waiting.pop()
            if tree.children_left[node] >= 0:
                order.append(node)
                waiting += tree.children_right[node], tree.children_left[node]
        return order

    def predict(self, X):
        ranks = float_ranks(X)
        places = np.tile(self.roots, (len(X), 1))
        while (places >= 0).any():
            rows, trees = np.nonzero(places >= 0)
            nodes = places[rows, trees]
            goes_right = ranks[rows, self.feature[nodes]] > self.rank[nodes]
            places[rows, trees] = np.where(goes_right, self.right[nodes], self.left[nodes])
        return np.eye(self.classes, dtype=np.int8)[-1 - places].sum(axis=1).argmax(axis=1)

    def code(self):
        tables = {"feature": self.feature, "rank": self.rank, "left": self.left.clip(max=0)}
        tables |= {"right": self.right, "roots": self.roots}
        walk = """while (place >= 0) {
            int32_t bits = readings[feature[place]];
            if ((bits ^ (bits >> 31 & INT32_MAX)) >> 16 > rank[place]) place = right[place];
            else place = left[place] ? left[place] : place + 1;
        }"""
        body = f"int place = 0; {walk} return -1 - place;"
        if len(self.roots) > 1:
            # volatile keeps memset, which is larger than the loop, from being linked.
            body = f"""uint8_t votes[{self.classes}];
            for (int c = 0; c < {self.classes}; c++) ((volatile uint8_t *)votes)[c] = 0;
            for (int tree = 0; tree < {len(self.roots)}; tree++) {{
                int place = roots[tree];
                {walk}
                votes[-1 - place]++;
            }}
            int best = 0;
            for (int c = 1; c < {self.classes}; c++) if (votes[c] > votes[best]) best = c;
            return best;"""
        text = "".join(c_table(name, values) for name, values in tables.items())
        return f"#include <stdint.h>\n{text}int entry(const int32_t *readings) {{ {body} }}"


def byte_networks(train, test):
    """Yields (settings, test accuracy, size, model)."""
    for hidden in HIDDEN_UNITS:
        for penalty in (0.3, 3.0) if len(train) < FEW_ROWS else (0.01,):
            network = ByteNetwork(train, hidden, penalty)
            accuracy = np.mean(network.predict(test.X) == test.y)
            yield (hidden, penalty), accuracy, network.size, network


def small_forests(train, test):
    """Yields (settings, test accuracy, size, model)."""
    for kind in (RandomForestClassifier, ExtraTreesClassifier):
        for leaves in LEAVES:
            options = {"max_leaf_nodes": leaves, "random_state": 0}
            lone = kind(1, max_features=None, bootstrap=False, **options).fit(train.X, train.y)
            many = kind(max(TREES), **options).fit(train.X, train.y)
            for trees in (lone.estimators_, *(many.estimators_[:count] for count in TREES)):
                forest = SmallForest(trees, train.classes)
                accuracy = np.mean(forest.predict(test.X) == test.y)
                yield (kind.__name__, leaves, len(trees)), accuracy, forest.size, forest
