"""What the user says about how to read a source."""

from dataclasses import dataclass, field
from typing import Any

from lidartools.core.labels import LabelSet
from lidartools.core.sensor import Sensor


@dataclass(frozen=True)
class Reading:
    """No option may be accepted and then ignored, so a reader gets those that only some formats
    have from `take`, and the request is refused if one is left that no source took.
    """

    #: What `take` gives, by Python keyword: format, columns, topic and the others that only some
    #: formats have. Those not stated are absent.
    stated: dict[str, Any] = field(default_factory=dict)
    #: These three go into every scene after reading. A reader needs them only as evidence.
    label_set: LabelSet | None = None
    sensor: Sensor | None = None
    intensity_scale: float | None = None
    #: Whether a scan may lack the file of labels that others have, and is then unlabelled.
    partly_labelled: bool = False
    _taken: set[str] = field(default_factory=set)

    def take(self, option: str) -> Any:
        """An option's value, or None. Call it only to obey the option."""
        self._taken.add(option)
        return self.stated.get(option)

    def take_fields(self) -> dict[str, str]:
        """The field that the user named for each of label, prediction and instance."""
        roles = ("label", "prediction", "instance")
        return {role: name for role in roles if (name := self.take(f"{role}_field"))}

    @property
    def untaken(self) -> list[str]:
        return [option for option in self.stated if option not in self._taken]
