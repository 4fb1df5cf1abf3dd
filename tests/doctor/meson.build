executable('unit-advice', 'unit-advice.c', dependencies: unit_dep)
