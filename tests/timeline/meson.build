executable('submit', 'submit.c',
  export_dynamic: true,
  dependencies: [test_dep, perfquery_private_dep, threads],
)
shared_module('slow-kernel', 'slow-kernel.c', dependencies: libdl)
executable('unit-clock', 'unit-clock.c', dependencies: unit_dep)
executable('unit-contexts', 'unit-contexts.c',
  files('../../src/layer/drm/contexts.c', '../../src/layer/drm/i915.c', '../../src/layer/drm/xe.c'),
  dependencies: unit_dep,
)
executable('unit-history', 'unit-history.c', '../../src/layer/drm/history.c',
  dependencies: unit_dep,
)
