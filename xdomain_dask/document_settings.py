from dataclasses import dataclass, field


@dataclass(frozen=True)
class DocumentSettings:
    terms: int = field(default=128, metadata={"range": (1, 10_000)})
    title_weight: float = field(default=10.0, metadata={"range": (0, 1000)})
    label_field: str | None = None
    shrinkage: float = field(default=0.05, metadata={"range": (0, 1)})
