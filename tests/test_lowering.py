"""Every kernel lowers for GPUs and TPUs. That is all that a CPU can show: none is run on one."""

import functools
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import oneshot_jax
from oneshot_jax import bayesnet, hierarchy, load
from oneshot_jax import metric as scores
from oneshot_jax._core import products
from oneshot_jax.classifier import _draws, _placement, training_head
from oneshot_jax.classifier._discovery import kernels
from oneshot_jax.classifier._fitting import calibration, components, trials
from oneshot_jax.classifier._fitting.whitening import Regularisation
from oneshot_jax.classifier._pile import graph
from oneshot_jax.experiments._benchmark import workloads
from oneshot_jax.experiments._reproduce import hdp, models, words
from oneshot_jax.features import _batches, _learners, _text, _texture, _vision_network
from oneshot_jax.features._checkpoint import Checkpoint
from oneshot_jax.features._training import loop
from oneshot_jax.hierarchy import _one_shot
from oneshot_jax.table import _chains
from tests.networks.make import HERE

pytestmark = pytest.mark.slow

KEY = jax.random.key(0)
X, Y = np.random.default_rng(0).normal(size=(32, 5)), np.arange(32) % 4
CODES, SIZES = np.random.default_rng(0).integers(2, size=(9, 3)), [2, 2, 2]
PRIORS = (hierarchy.Prior(), hierarchy.Prior.paper())


def call(kernel, *arguments, **settings):
    return functools.partial(kernel, **settings), arguments


def shapes(kernel, *arguments, **settings):
    return jax.eval_shape(functools.partial(kernel, **settings), *arguments)


def hierarchy_calls():
    stats = shapes(hierarchy.class_stats, X, Y, num_classes=4)
    yield call(hierarchy.class_stats, X, Y, num_classes=4)
    for prior in PRIORS:
        state = shapes(hierarchy.init, KEY, stats, prior)
        yield call(hierarchy.init, KEY, stats, prior)
        yield call(hierarchy.log_joint, state, stats, prior)
        # Its thorough sweeps make every move that a plain one does.
        record = _draws._record
        yield call(lambda s, *a, f=record: f(*a, 1, True, s), state, KEY, stats, prior, Y, Y)

        frozen = shapes(_one_shot.freeze, state, 0.1, num_groups=2)
        yield call(_one_shot.freeze, state, 0.1, num_groups=2)
        yield call(_one_shot.most_probable_parent, frozen, stats)
        yield call(_one_shot.log_density_of_new_class, frozen, X)
        for plug_in in (False, True):
            yield call(hierarchy.log_predictive, state, stats, prior, X, plug_in=plug_in)
            yield call(_one_shot.log_density_of_classes, frozen, stats, Y[:4], X, plug_in=plug_in)
    split = _placement.OnMesh(jax.sharding.Mesh(jax.devices()[:1], ["features"]), 4, 5)
    yield call(functools.partial(split.call, hierarchy.run), KEY, state, stats, prior, sweeps=2)


def metric_calls():
    rng, groups = np.random.default_rng(0), np.array([0, 0, 1, 1])
    folds = trials.make_folds(X, Y, np.arange(4), rng)
    trial, *_ = trials.make_trials(
        folds, X, Y, Regularisation(1, 1), groups, groups * 0 - 1, 8, rng
    )
    constants = calibration.default_constants(5)
    shift = np.zeros(len(constants))
    yield call(scores.along_axes, trial.metric.axes, trial.x)
    yield call(calibration._gradient, shift, constants, trial)
    yield call(scores.class_weights, trial.metric, constants, trial.classes)
    yield call(scores.predictives, trial.metric, constants, trial.classes)
    yield call(scores.embedded, scores.Embedding(X[0], X[:5], *np.ones((2,))), X)
    yield call(components._axes, X[:5], X[:5], X[:5], 1.0, rank=2)
    yield call(graph._nearest, X, Y, X, X[:, 0], count=8)
    yield call(products._product, X, X[:5])
    yield call(products._with_gram, X[:5], X)
    params = load(Path(__file__).parent / "saved/v2-edited.oneshot").to_jax()
    rows = np.zeros((3, len(params.origin)))
    yield call(jax.grad(lambda x, params: scores.log_proba(params, x)[0, 0]), rows, params)
    yield call(models._scores, params.head, rows, odds=True)
    workload = workloads.metric_prediction(8, 4, 64)
    yield workload.kernel, workload.arguments


def discovery_calls():
    _, kernel, (key, tempered, *rest), *_ = workloads.discovery(8, 4, 5)
    yield kernel, (key, tempered, *rest)
    for prior in PRIORS:
        state = shapes(hierarchy.init, KEY, workloads.planted_stats(8, 5), prior)
        yield kernel, (key, kernels.NestedModel(state.groups, state.hyper, prior), *rest)


def bayes_net_calls():
    families = bayesnet.family_scores(CODES, SIZES, bayesnet.Prior.paper())
    chains, _ = shapes(_chains._start, KEY, families, chains=2)
    yield call(_chains._start, KEY, families, chains=2)
    yield call(_chains._advance, KEY, chains, families)
    yield call(bayesnet.step, KEY, shapes(bayesnet.init, KEY, families), families)
    yield call(bayesnet.log_joint, CODES[0], families)
    for prior in (bayesnet.Prior(), bayesnet.Prior.paper()):
        tables = bayesnet.count_tables(CODES, SIZES, prior, np.array([2]), np.array([[0, 1]]))
        yield call(bayesnet.log_predictive, tables, CODES)


def feature_calls():
    pixels = np.zeros((2, 24, 24, 3), np.uint8)
    yield call(_texture.energies, pixels[:, :16, :16])
    yield call(words.responses, pixels[:, :16, :16])
    trunk, _ = _vision_network.load_vision_network(Checkpoint.of(HERE / "dinov2"), False)
    yield call(_batches.applied, trunk, None, pixels)
    rng, rows = np.random.default_rng(0), np.arange(4)
    for learner in (
        _learners.ConvLearner(np.zeros((4, 28, 28, 1), np.uint8), rng),
        _learners.ImageLearner(Checkpoint.of(HERE / "vit"), [pixels[0]] * 4, 4, False, rng),
        *(
            _learners.TextLearner(
                _text.TextReader(Checkpoint.of(HERE / n), 4, None, False), ["a"] * 4, rng
            )
            for n in ("bert", "mpnet")
        ),
    ):
        network, weights, batch = learner.network, learner.weights, learner.batch(rows, rows, rng)
        x = rng.normal(size=jax.eval_shape(network, weights, batch).shape)
        params, state = training_head(x, rows // 2, None, 1, 1), loop._optimiser(0.0).init(weights)
        memory = loop.Memory(x, rows, rows, x, 1.0) if learner.plan.anchor else None
        arguments = network, weights, state, params, batch, memory, 0.1, 0.1
        yield call(loop.step, *arguments, classes=2, loss=scores.episode_loss)
    start = hdp.empty_state(4, hdp.BLOCK, 4)
    yield call(hdp.run, KEY, start, hdp.Tokens(Y, Y), sweeps=2)
    yield call(lambda *a: hdp.run(*a[:3], 2, a[3]), KEY, start, hdp.Tokens(Y, Y), start.counts)


def lowered(kernel, arguments):
    """The module's text. Exporting raises for a host callback, and for a missing operation."""
    return jax.export.export(jax.jit(kernel), platforms=["cuda", "tpu"])(*arguments).mlir_module()


def faults(module):
    dots = re.findall(r"stablehlo\.(?:dot|convolution).*", module)
    found = {
        "precision": any(line.count("HIGHEST") != 2 for line in dots),
        "float64": "f64>" in module,
        "callback": re.search(r"custom_call @\w*callback|stablehlo\.(send|outfeed)", module),
    }
    return [name for name, is_there in found.items() if is_there]


def functions_in(module):
    """The Python functions that a module's operations came from, each by its file and name."""
    files = dict(re.findall(r'(#loc\d*) = loc\("([^"]+\.py)":', module))
    named = re.findall(r'loc\("([\w.<>]+)"\((#loc\d*)\)', module)
    return {(files[place], name) for name, place in named if place in files}


def identity(kernel):
    function = inspect.unwrap(kernel)
    return function.__code__.co_filename, function.__qualname__


def jitted_in_the_package():
    found = pkgutil.walk_packages(oneshot_jax.__path__, "oneshot_jax.")
    modules = [
        importlib.import_module(m.name) for m in found if not m.name.endswith("_msr_builder")
    ]
    values = [value for module in modules for value in vars(module).values()]
    jitted = {identity(value) for value in values if isinstance(value, jax.stages.Wrapped)}
    # A module's names include the functions that it imports from JAX.
    return {(file, name) for file, name in jitted if file.startswith(oneshot_jax.__path__[0])}


def test_every_kernel_lowers_with_no_callback_low_precision_or_float64():
    groups = hierarchy_calls, metric_calls, discovery_calls, bayes_net_calls, feature_calls
    reached, dots = set(), 0
    for group in groups:
        for kernel, arguments in group():
            module = lowered(kernel, arguments)
            assert faults(module) == [], kernel
            reached |= functions_in(module)
            dots += module.count("stablehlo.dot_general")
    assert dots > 100
    assert jitted_in_the_package() - reached == set()


def test_a_kernel_is_not_taken_for_another_of_its_name():
    families = bayesnet.family_scores(CODES, SIZES, bayesnet.Prior.paper())
    state = shapes(bayesnet.init, KEY, families)
    reached = functions_in(lowered(*call(bayesnet.run, KEY, state, families, sweeps=2)))
    assert identity(bayesnet.run) in reached
    assert identity(hierarchy.run) not in reached


def test_each_fault_would_be_noticed(float64):
    square = np.eye(2, dtype=np.float32)
    assert faults(lowered(jnp.matmul, (square, square))) == ["precision"]
    assert faults(lowered(lambda x: x.astype(float) + 1, (square,))) == ["float64"]
    with pytest.raises((ValueError, NotImplementedError), match="callback"):
        lowered(lambda x: jax.pure_callback(np.sin, x, x), (square,))
