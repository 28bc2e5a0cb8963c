# Dask settings for a cluster that builds studies. A local build applies the same ones by itself.
distributed:
  scheduler:
    # Tasks take seconds. One that waits at a busy worker could have gone to the first idle one.
    worker-saturation: 1.0
  worker:
    # Results are small receipts, so there is nothing to spill and a paused worker would never
    # go on. One that reaches its limit is still restarted.
    memory:
      target: false
      spill: false
      pause: false
    # The profiler and the GIL monitor both take the GIL from the work.
    profile:
      enabled: false
  admin:
    system-monitor:
      gil:
        enabled: false
    # By default, every process wakes 50 times a second only to check that it is awake.
    tick:
      interval: 500ms
  nanny:
    # Arrays of some megabytes come and go all the time. Returning each to the system is slow.
    pre-spawn-environ:
      MALLOC_TRIM_THRESHOLD_: 268435456
      MALLOC_MMAP_THRESHOLD_: 33554432
      ARROW_DEFAULT_MEMORY_POOL: system
