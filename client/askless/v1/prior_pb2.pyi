from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PriorFamily(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PRIOR_FAMILY_UNSPECIFIED: _ClassVar[PriorFamily]
    PRIOR_FAMILY_UNIFORM: _ClassVar[PriorFamily]
    PRIOR_FAMILY_MALLOWS: _ClassVar[PriorFamily]
    PRIOR_FAMILY_MALLOWS_MIXTURE: _ClassVar[PriorFamily]
    PRIOR_FAMILY_PLACKETT_LUCE: _ClassVar[PriorFamily]
    PRIOR_FAMILY_THURSTONE: _ClassVar[PriorFamily]
PRIOR_FAMILY_UNSPECIFIED: PriorFamily
PRIOR_FAMILY_UNIFORM: PriorFamily
PRIOR_FAMILY_MALLOWS: PriorFamily
PRIOR_FAMILY_MALLOWS_MIXTURE: PriorFamily
PRIOR_FAMILY_PLACKETT_LUCE: PriorFamily
PRIOR_FAMILY_THURSTONE: PriorFamily

class Prior(_message.Message):
    __slots__ = ("alternative_ids", "version", "mallows", "mallows_mixture", "plackett_luce", "single_peaked", "thurstone")
    ALTERNATIVE_IDS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    MALLOWS_FIELD_NUMBER: _ClassVar[int]
    MALLOWS_MIXTURE_FIELD_NUMBER: _ClassVar[int]
    PLACKETT_LUCE_FIELD_NUMBER: _ClassVar[int]
    SINGLE_PEAKED_FIELD_NUMBER: _ClassVar[int]
    THURSTONE_FIELD_NUMBER: _ClassVar[int]
    alternative_ids: _containers.RepeatedScalarFieldContainer[str]
    version: int
    mallows: Mallows
    mallows_mixture: MallowsMixture
    plackett_luce: PlackettLuce
    single_peaked: SinglePeaked
    thurstone: Thurstone
    def __init__(self, alternative_ids: _Optional[_Iterable[str]] = ..., version: _Optional[int] = ..., mallows: _Optional[_Union[Mallows, _Mapping]] = ..., mallows_mixture: _Optional[_Union[MallowsMixture, _Mapping]] = ..., plackett_luce: _Optional[_Union[PlackettLuce, _Mapping]] = ..., single_peaked: _Optional[_Union[SinglePeaked, _Mapping]] = ..., thurstone: _Optional[_Union[Thurstone, _Mapping]] = ...) -> None: ...

class Mallows(_message.Message):
    __slots__ = ("reference", "phi")
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    PHI_FIELD_NUMBER: _ClassVar[int]
    reference: _containers.RepeatedScalarFieldContainer[str]
    phi: float
    def __init__(self, reference: _Optional[_Iterable[str]] = ..., phi: _Optional[float] = ...) -> None: ...

class MallowsMixture(_message.Message):
    __slots__ = ("components", "weights")
    COMPONENTS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    components: _containers.RepeatedCompositeFieldContainer[Mallows]
    weights: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, components: _Optional[_Iterable[_Union[Mallows, _Mapping]]] = ..., weights: _Optional[_Iterable[float]] = ...) -> None: ...

class PlackettLuce(_message.Message):
    __slots__ = ("weights", "standard_errors")
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERRORS_FIELD_NUMBER: _ClassVar[int]
    weights: _containers.RepeatedScalarFieldContainer[float]
    standard_errors: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, weights: _Optional[_Iterable[float]] = ..., standard_errors: _Optional[_Iterable[float]] = ...) -> None: ...

class SinglePeaked(_message.Message):
    __slots__ = ("axis", "phi")
    AXIS_FIELD_NUMBER: _ClassVar[int]
    PHI_FIELD_NUMBER: _ClassVar[int]
    axis: _containers.RepeatedScalarFieldContainer[str]
    phi: float
    def __init__(self, axis: _Optional[_Iterable[str]] = ..., phi: _Optional[float] = ...) -> None: ...

class Thurstone(_message.Message):
    __slots__ = ("components",)
    COMPONENTS_FIELD_NUMBER: _ClassVar[int]
    components: _containers.RepeatedCompositeFieldContainer[Gaussian]
    def __init__(self, components: _Optional[_Iterable[_Union[Gaussian, _Mapping]]] = ...) -> None: ...

class Gaussian(_message.Message):
    __slots__ = ("weight", "means", "variances", "factors")
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    MEANS_FIELD_NUMBER: _ClassVar[int]
    VARIANCES_FIELD_NUMBER: _ClassVar[int]
    FACTORS_FIELD_NUMBER: _ClassVar[int]
    weight: float
    means: _containers.RepeatedScalarFieldContainer[float]
    variances: _containers.RepeatedScalarFieldContainer[float]
    factors: _containers.RepeatedCompositeFieldContainer[Factor]
    def __init__(self, weight: _Optional[float] = ..., means: _Optional[_Iterable[float]] = ..., variances: _Optional[_Iterable[float]] = ..., factors: _Optional[_Iterable[_Union[Factor, _Mapping]]] = ...) -> None: ...

class Factor(_message.Message):
    __slots__ = ("loadings",)
    LOADINGS_FIELD_NUMBER: _ClassVar[int]
    loadings: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, loadings: _Optional[_Iterable[float]] = ...) -> None: ...
