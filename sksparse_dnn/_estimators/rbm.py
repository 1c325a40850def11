"""The sparse restricted Boltzmann machine, as a transformer."""

from numbers import Integral
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from sklearn.utils import check_array, check_scalar

from .._core.arrays import Array
from .._data.dataset import Dataset
from .._data.encoders.number_rules import NumberOptions
from .._fitting import defaults
from .._fitting.monitor import Monitor
from .._fitting.rbm import train_rbm
from .._fitting.recipe import RBMRecipe
from .._fitting.sharing import shared
from .._model.rbm import RBM
from .._sklearn import with_callbacks
from .base import COUNT, RBM_CONSTRAINTS, SparseEstimator, draw_seed


class SparseRBMTransformer(SparseEstimator):
    r"""A restricted Boltzmann machine whose hidden responses are sparse.

    Contrastive divergence minimises

    .. math::

        -\operatorname{mean} \log P(v) + \frac{\lambda_1}{2} \|W\|^2 + \lambda_2 \sum_j
        \mathrm{KL}(\rho \,\|\, p_j) + \lambda_3 \operatorname{mean} \|a\|_1

    Here :math:`a` holds the hidden probabilities given a row, and :math:`p_j` is the
    mean of :math:`a_j`. See :ref:`sparse_rbm` for the method, and :ref:`tuning` for the
    rules behind "auto".

    Parameters
    ----------
    n_components : int, default=256
        The number of hidden units.
    visible_units : {"auto", "bernoulli", "gaussian"}, default="auto"
        The units that model the input. Preprocessing maps columns to [0, 1] for
        Bernoulli units, and standardises them for Gaussian ones. "auto" takes Bernoulli
        units for pixel-like data or, without preprocessing, for any X within [0, 1].
    rho : float, default=0.1
        ρ, the mean activity that the KL penalty draws each unit to.
    lambda_decay : float, default=2e-3
        λ1, the coefficient of half the squared norm of an RBM's weights.
    lambda_kl : float, default=5.0
        λ2, the coefficient of the KL penalty.
    lambda_l1 : float, default=1e-4
        λ3, the coefficient of the L1 penalty.
    l1_target : {"responses", "weights"}, default="responses"
        What the L1 penalty acts on. On weights it is a proximal step, which can make
        them exactly zero.
    cd_steps : int, default=1
        The Gibbs steps of each update: the k of CD-k.
    persistent : bool, default=False
        Whether the Gibbs chains go on from one update to the next, rather than start at
        the data.
    solver : {"adam", "sgd"}, default="adam"
        The optimiser.
    learning_rate_init : float or "auto", default="auto"
        The peak learning rate. One at which training diverges raises a ValueError.
    learning_rate : {"cosine", "constant"}, default="cosine"
        The schedule. "cosine" warms up and then decays to 0, or in ``partial_fit`` ever
        more slowly.
    momentum : float, default=0.9
        SGD's momentum, or the decay of Adam's first moment.
    batch_size : int or "auto", default="auto"
        The most rows in a batch.
    max_iter : int or "auto", default="auto"
        The epochs.
    preprocessing : "auto" or None, default="auto"
        "auto" scales numeric columns, encodes categorical ones, and imputes and flags
        missing values. None feeds X to the first layer as it is.
    categorical_features : array-like of str, int or bool, default=None
        Names, positions or a mask of categorical columns, in addition to a DataFrame's
        category and string columns.
    warm_start : bool, default=False
        Whether ``fit`` goes on from the fitted model, for ``max_iter`` more epochs.
    random_state : int, RandomState instance or None, default=None
        Seeds all that is random in training.
    verbose : int, default=0
        If positive, show a progress bar for each stage, with its loss and sparsity.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_encoded)
        The weights.
    intercept_hidden_ : ndarray of shape (n_components,)
        The hidden units' biases.
    intercept_visible_ : ndarray of shape (n_encoded,)
        The visible units' biases.
    visible_units_ : {"bernoulli", "gaussian"}
        The kind of visible units.
    loss_curve_ : list of float
        Each epoch's squared distance between the rows and the ends of their chains.
    settings_ : dict
        The value that each parameter that may be "auto" had in training.
    n_iter_ : int
        The number of epochs run.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had string column names.
    encoded_feature_names_ : ndarray of shape (n_encoded,)
        The label of each column that the first layer reads.

    See Also
    --------
    SRSDNNClassifier : A stack of these machines, fine-tuned on labels.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sksparse_dnn import SparseRBMTransformer
    >>> X, _ = load_digits(return_X_y=True)
    >>> responses = SparseRBMTransformer(64, rho=0.1, random_state=0).fit_transform(X)
    >>> responses.shape, f"{responses.mean():.1f}"
    ((1797, 64), '0.1')
    """

    __module__ = "sksparse_dnn"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SparseEstimator._parameter_constraints,
        **RBM_CONSTRAINTS,
        "n_components": [COUNT],
    }

    def __init__(
        self,
        n_components: int = 256,
        *,
        visible_units: str = "auto",
        rho: float = 0.1,
        lambda_decay: float = 2e-3,
        lambda_kl: float = 5.0,
        lambda_l1: float = 1e-4,
        l1_target: str = "responses",
        cd_steps: int = 1,
        persistent: bool = False,
        solver: str = "adam",
        learning_rate_init: float | str = "auto",
        learning_rate: str = "cosine",
        momentum: float = 0.9,
        batch_size: int | str = "auto",
        max_iter: int | str = "auto",
        preprocessing: str | None = "auto",
        categorical_features: Any = None,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_params(locals())

    @with_callbacks
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the machine from X.

        If the call fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights. A row of weight 0 is left out.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(X, y, False, sample_weight=sample_weight)

    @with_callbacks
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train for one pass over a batch of rows.

        The first call also learns the preprocessing from its batch, so make that
        batch large and representative.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights. A later batch whose weights are all 0 changes nothing.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(X, y, True, sample_weight=sample_weight)

    def transform(self, X: Any) -> Array:
        """Return the probability that each hidden unit is on.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        responses : ndarray of shape (n_samples, n_components)
            The hidden probabilities.
        """
        return self.hidden_responses(X)[0]

    def hidden_responses(self, X: Any) -> list[Array]:
        """Return the hidden probabilities in a list, as the networks do their layers.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        responses : list of one ndarray of shape (n_samples, n_components)
            The result of :meth:`transform`, as an array whatever ``set_output`` says.
        """
        return self._fitted_model().responses(X, type(self).__name__, slice(None))

    def inverse_transform(self, X: Any) -> Array:
        """Return the expected row for some hidden responses.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Hidden probabilities or states.

        Returns
        -------
        X_original : ndarray of shape (n_samples, n_features)
            Rows in the units of the training data. With categorical columns, an
            object array that holds the likeliest categories.
        """
        model = self._fitted_model()
        hidden = check_array(X, dtype=[np.float64, np.float32])
        if hidden.shape[1] != model.n_hidden:
            raise ValueError(
                f"X has {hidden.shape[1]} columns, but the model has "
                f"{model.n_hidden} components."
            )
        return model.reconstruct(hidden)

    def gibbs(self, v: Any, *, random_state: Any = None) -> Array:
        """Take one Gibbs step: sample the hidden units, then the visible ones.

        Parameters
        ----------
        v : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows to start from.
        random_state : int, RandomState instance or None, default=None
            Seeds the step. For a repeatable chain, pass one RandomState to each step.

        Returns
        -------
        v_new : ndarray of shape (n_samples, n_features)
            The sampled rows, in the units of the training data.
        """
        return self._fitted_model().gibbs(
            v, type(self).__name__, draw_seed(random_state)
        )

    def sample(
        self, n_samples: int = 1, *, n_steps: int = 200, random_state: Any = None
    ) -> Array:
        """Draw rows from the model, each from a Gibbs chain of its own.

        Parameters
        ----------
        n_samples : int, default=1
            The number of rows.
        n_steps : int, default=200
            The length of the chains. Models trained with ``persistent=True`` give
            the more faithful samples.
        random_state : int, RandomState instance or None, default=None
            Seeds the chains. None uses the estimator's ``random_state``.

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
            The sampled rows, in the units of the training data.
        """
        model = self._fitted_model()
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        check_scalar(n_steps, "n_steps", Integral, min_val=1)
        seed = draw_seed(self.random_state if random_state is None else random_state)
        return model.sample(int(n_samples), int(n_steps), self.rho, seed)

    def score_samples(self, X: Any) -> Array:
        r"""Score how well the model explains each row; higher is better.

        With Bernoulli units this is the pseudo-log-likelihood,
        :math:`\sum_i \log P(v_i \mid v_{-i})`, over all the inputs. With Gaussian units it is the negated Hyvärinen score,
        :math:`-\frac12 \|\nabla \log p(v)\|^2 - \Delta \log p(v)`. Neither needs the
        partition function, so models of the same data and visible units compare.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Each is a deterministic function of its own row.
        """
        return self._fitted_model().scores(X, type(self).__name__)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean of :meth:`score_samples`.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights.

        Returns
        -------
        score : float
            Higher is better.
        """
        return float(np.average(self.score_samples(X), weights=sample_weight))

    def _train(
        self,
        X: Any,
        y: Any,
        params: dict[str, Any],
        earlier: RBM | None,
        is_stream: bool,
        monitor: Monitor,
        **fit_params: Any,
    ) -> RBM:
        known = None
        if earlier is not None:
            known = self._earlier(
                earlier, params, {"n_components": earlier.n_hidden}, None
            )
        is_on = self.preprocessing is not None
        numbers = NumberOptions(is_on, self.visible_units, gain=defaults.GAUSSIAN_GAIN)
        arguments = X, self._options(numbers, earlier, is_stream), known
        data = shared(
            lambda: joblib.hash((arguments, fit_params), coerce_mmap=True),
            lambda: Dataset(*arguments, **fit_params),
        )
        recipe = RBMRecipe.of(
            params, data, earlier and earlier.provenance, self._fixed(params)
        )
        return train_rbm(recipe, earlier, data, monitor)

    @property
    def _n_features_out(self) -> int:
        return self._fitted_model().n_hidden
