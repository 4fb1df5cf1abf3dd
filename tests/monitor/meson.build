executable('unit-fdinfo', 'unit-fdinfo.c', dependencies: unit_dep)
