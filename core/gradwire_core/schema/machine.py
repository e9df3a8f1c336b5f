"""What participants compute on."""

from typing import Annotated

from pydantic import ByteSize, Field

from gradwire_core.schema.base import Settings

Device = Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")]


class DeviceSettings(Settings):
    nodes: Device = Field("cpu", description="`cpu`, `cuda` or `cuda:N`. `device: cuda` sets both.")
    backend: Device = Field("cpu", description="The same, for the back end.")


class ThreadSettings(Settings):
    nodes: int = Field(1, ge=1, le=256, description="Computing threads in each node.")
    backend: int = Field(1, ge=1, le=256, description="Computing threads in the back end.")
    evaluation: int = Field(1, ge=1, le=256, description="Threads that score the models.")


Cores = Annotated[float, Field(ge=0.01)]
Memory = Annotated[ByteSize, Field(ge=256 << 20)]  # torch does not load in less


class LimitSettings(Settings):
    cpus: Cores | tuple[Cores, ...] | None = Field(
        None, description="In containers, each node's share of cores, or a list with one per node."
    )
    memory: Memory | tuple[Memory, ...] | None = Field(
        None, description="Likewise its memory, such as `512MiB`."
    )

    def of_node(self, node: int) -> tuple[float | None, int | None]:
        """Cores and bytes."""
        cpus, memory = self.cpus, self.memory
        return (
            cpus[node] if isinstance(cpus, tuple) else cpus,
            memory[node] if isinstance(memory, tuple) else memory,
        )
