"""The sparse restricted Boltzmann machine, as a transformer."""

from numbers import Integral
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from sklearn.utils import check_array, check_scalar

from .._core.arrays import Array
from .._fitting.monitor import Monitor
from .._fitting.sharing import shared
from .._rbm.fitting import train_rbm
from .._rbm.model import RBM
from .._rbm.recipe import GAUSSIAN_GAIN
from .._sklearn import with_callbacks
from .._table.dataset import Dataset
from .._table.number_rules import NumberOptions
from .base import AUTO, COUNT, NON_NEGATIVE, RBM_CONSTRAINTS, SparseEstimator, draw_seed


class SparseRBMTransformer(SparseEstimator):
    r"""A restricted Boltzmann machine (RBM) with sparse hidden activations.

    An RBM is a probability model of the rows of X, and needs no labels. Use it to
    extract features, draw new rows, fill in missing values and find unusual rows; see
    :ref:`rbm_uses`. Training minimises

    .. math::

        -\operatorname{mean} \log P(v) + \frac{\lambda_1}{2} \|W\|^2 + \lambda_2 \sum_j
        \mathrm{KL}(\rho \,\|\, p_j) + \lambda_3 \operatorname{mean} \|a\|_1

    Here :math:`v` is a row, :math:`a` holds the probability that each hidden unit is on
    for that row, and :math:`p_j` is the mean of :math:`a_j` over the rows. See
    :ref:`sparse_rbm` for the method and for the rules behind "auto".

    Parameters
    ----------
    n_components : int, default=256
        The number of hidden units.
    visible_units : {"auto", "bernoulli", "gaussian"}, default="auto"
        How numeric columns are modelled. Bernoulli units treat a number as the
        probability of a bit, after preprocessing has mapped it to [0, 1]. Gaussian
        units learn each column's variance and stay within its training range. "auto"
        chooses Bernoulli units for binary data and images or, without preprocessing,
        for any X within [0, 1]. A categorical column always gets a softmax unit.
    rho : float, default=0.1
        ρ, the mean activation that the KL penalty aims at for each hidden unit.
    lambda_decay : float, default=2e-3
        λ1, the strength of the L2 penalty on the weights.
    lambda_kl : float or "auto", default="auto"
        λ2, the strength of the KL penalty. "auto" grows with the number of columns.
    lambda_l1 : float, default=1e-4
        λ3, the strength of the L1 penalty.
    l1_target : {"responses", "weights"}, default="responses"
        Whether the L1 penalty acts on the hidden activations or on the weights. On the
        weights, it can make them exactly zero.
    cd_steps : int, default=1
        The number of Gibbs steps in each update, which is the k of CD-k. More steps
        give a better likelihood and take longer.
    persistent : bool or "auto", default="auto"
        Whether the Gibbs chains of training continue from one update to the next
        (True) or start again at the training rows (False). With "auto", a quarter of
        them continue, or none if X is a small set of images.
    solver : {"adam", "sgd"}, default="adam"
        The optimiser.
    learning_rate_init : float or "auto", default="auto"
        The highest learning rate of the schedule. If training diverges, ``fit`` raises
        a ValueError.
    learning_rate : {"cosine", "constant"}, default="cosine"
        The schedule. "cosine" rises briefly and then falls to 0. In ``partial_fit`` it
        falls ever more slowly and never reaches 0.
    momentum : float, default=0.9
        The momentum of SGD, or the decay rate of Adam's first moment.
    batch_size : int or "auto", default="auto"
        The largest number of rows in a batch.
    max_iter : int or "auto", default="auto"
        The number of epochs.
    preprocessing : "auto" or None, default="auto"
        "auto" scales numeric columns, encodes categorical ones and allows missing
        values. With None, X is used as it is and must hold finite numbers.
    categorical_features : array-like of str, int or bool, default=None
        Names, positions or a mask of categorical columns, in addition to a DataFrame's
        category and string columns.
    warm_start : bool, default=False
        Whether ``fit`` continues from the fitted model, for ``max_iter`` more epochs.
    random_state : int, RandomState instance or None, default=None
        Controls the initial weights, the order of the rows and the Gibbs sampling.
    verbose : int, default=0
        If positive, show a progress bar with the loss and the sparsity.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_encoded)
        The weights. Editing or replacing this array, or one of the next three, changes
        the model.
    intercept_hidden_ : ndarray of shape (n_components,)
        The biases of the hidden units.
    intercept_visible_ : ndarray of shape (n_encoded,)
        The biases of the visible units.
    log_precisions_ : ndarray of shape (n_gaussian,)
        Minus the logarithm of each Gaussian unit's variance. These units come first
        among the encoded columns.
    visible_units_ : {"bernoulli", "gaussian"}
        The kind of unit that models the numeric columns.
    loss_curve_ : list of float
        For each epoch, the mean squared distance between an encoded row and its
        reconstruction. This shows progress, but is not what training minimises.
    settings_ : dict
        The value used for each numeric parameter that may be "auto", and the solver.
    n_iter_ : int
        The number of epochs run.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had string column names.
    encoded_feature_names_ : ndarray of shape (n_encoded,)
        The name of each encoded column, which is a column of ``components_``.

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
        "lambda_kl": [NON_NEGATIVE, AUTO],
        "persistent": ["boolean", AUTO],
    }

    def __init__(
        self,
        n_components: int = 256,
        *,
        visible_units: str = "auto",
        rho: float = 0.1,
        lambda_decay: float = 2e-3,
        lambda_kl: float | str = "auto",
        lambda_l1: float = 1e-4,
        l1_target: str = "responses",
        cd_steps: int = 1,
        persistent: bool | str = "auto",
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

        A missing number counts as its column's centre, and a missing category adds
        nothing. To use the model's own estimates, call :meth:`impute` first.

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

    def inverse_transform(self, X: Any) -> Any:
        """Return the expected row for some hidden activations.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Hidden probabilities or states.

        Returns
        -------
        X_original : {ndarray, DataFrame} of shape (n_samples, n_features)
            Each number's mean and each category's likeliest value, in the units of the
            training data. After a fit on a DataFrame, it is one with the same columns.
        """
        model = self._fitted_model()
        hidden = check_array(X, dtype=[np.float64, np.float32])
        if hidden.shape[1] != model.n_hidden:
            raise ValueError(
                f"X has {hidden.shape[1]} columns, but the model has "
                f"{model.n_hidden} components."
            )
        return model.reconstruct(hidden)

    def gibbs(self, v: Any, *, random_state: Any = None) -> Any:
        """Take one Gibbs step: sample the hidden units, then the visible ones.

        Parameters
        ----------
        v : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows to start from.
        random_state : int, RandomState instance or None, default=None
            Seeds the step. For a repeatable chain, pass one RandomState to each step.

        Returns
        -------
        v_new : {ndarray, DataFrame} of shape (n_samples, n_features)
            The sampled rows, in the same form as those of :meth:`sample`.
        """
        return self._fitted_model().gibbs(
            v, type(self).__name__, draw_seed(random_state)
        )

    def sample(
        self,
        n_samples: int = 1,
        *,
        n_steps: int | None = None,
        random_state: Any = None,
    ) -> Any:
        """Draw rows from the model, each from a Gibbs chain of its own.

        The chains go on from those of the last training batch, so samples may resemble
        its rows and are not anonymous. A value that many training rows share, such as
        zero, keeps its share.

        Parameters
        ----------
        n_samples : int, default=1
            The number of rows.
        n_steps : int, default=None
            The number of Gibbs steps in each chain. None means 20, or 200 if training
            kept no chains, as with ``persistent=False``. Longer chains depend less on
            their starts, but may get the shares of clusters wrong.
        random_state : int, RandomState instance or None, default=None
            Seeds the chains. None uses the estimator's ``random_state``.

        Returns
        -------
        X : {ndarray, DataFrame} of shape (n_samples, n_features)
            The rows, in the units of the training data and within its ranges. After a
            fit on a DataFrame, it is one with the same columns and dtypes.
        """
        model = self._fitted_model()
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        if n_steps is None:
            n_steps = 20 if len(model.state.chains) else 200
        check_scalar(n_steps, "n_steps", Integral, min_val=1)
        seed = draw_seed(self.random_state if random_state is None else random_state)
        return model.sample(int(n_samples), int(n_steps), self.rho, seed)

    def impute(self, X: Any) -> Any:
        """Fill in each missing value, given the values that its row has.

        A number gets its expected value and a category its likeliest one. Both are
        estimated by Gibbs sampling that the row itself seeds, so the result is
        repeatable and does not depend on the other rows.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            Rows that may have missing values.

        Returns
        -------
        X_filled : {ndarray, sparse matrix, DataFrame} of shape (n_samples, n_features)
            A copy of X, in which only the missing values have changed. Those of a
            column that ``fit`` ignored, such as an identifier, stay missing.
        """
        return self._fitted_model().impute(X, type(self).__name__)

    def log_likelihood(
        self,
        X: Any,
        *,
        n_chains: int = 100,
        n_steps: int = 2000,
        reverse: bool = False,
        random_state: Any = None,
    ) -> Array:
        """Estimate each row's log-likelihood by annealed importance sampling.

        For numbers this is a density in the units of X. Missing values and unseen
        categories are summed over. Each call estimates the partition function anew,
        which takes most of its time, so pass all the rows at once.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.
        n_chains : int, default=100
            The number of annealing runs.
        n_steps : int, default=2000
            The length of each run.
        reverse : bool, default=False
            Whether to anneal away from the model rather than towards it. The usual
            estimate tends to be too high and the reverse one too low. If they are far
            apart, raise ``n_steps``.
        random_state : int, RandomState instance or None, default=None
            Seeds the runs. None uses the estimator's ``random_state``.

        Returns
        -------
        log_likelihood : ndarray of shape (n_samples,)
            In nats.
        """
        model = self._fitted_model()
        check_scalar(n_chains, "n_chains", Integral, min_val=1)
        check_scalar(n_steps, "n_steps", Integral, min_val=1)
        check_scalar(reverse, "reverse", (bool, np.bool_))
        seed = draw_seed(self.random_state if random_state is None else random_state)
        return model.log_likelihood(
            X, type(self).__name__, int(n_chains), int(n_steps), reverse, self.rho, seed
        )

    def score_samples(self, X: Any) -> Array:
        r"""Return each row's pseudo-log-likelihood. Unusual rows score low.

        This is :math:`\sum_i \log P(v_i \mid v_{-i})`: how well each value is predicted
        from the rest of its row. Missing values add nothing to the sum. It is much
        cheaper than :meth:`log_likelihood`, and can compare models of the same data
        that have the same kind of visible units.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Each score depends on its own row alone.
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
        numbers = NumberOptions(is_on, self.visible_units, gain=GAUSSIAN_GAIN)
        arguments = X, self._options(numbers, earlier, is_stream), known
        data = shared(
            lambda: joblib.hash((arguments, fit_params), coerce_mmap=True),
            lambda: Dataset(*arguments, **fit_params),
        )
        return train_rbm(params, self._fixed(params), earlier, data, monitor)

    def _current_model(self) -> RBM | None:
        """Return the model, with any weights or biases that the user has assigned."""
        attributes = vars(self)
        model = attributes.get("_model")
        return None if model is None else model.with_arrays(attributes)

    @property
    def _n_features_out(self) -> int:
        return self._fitted_model().n_hidden
