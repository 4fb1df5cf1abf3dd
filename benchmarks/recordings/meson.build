foreach name : ['blocks', 'lengthen']
  executable(name, name + '.c', 'pattern.c', dependencies: [perfquery_private_dep, libdl])
endforeach
executable('spool', 'spool.c', dependencies: capture_dep)
