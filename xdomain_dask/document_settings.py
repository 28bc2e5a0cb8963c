from dataclasses import dataclass


@dataclass(frozen=True)
class DocumentSettings:
    pass
