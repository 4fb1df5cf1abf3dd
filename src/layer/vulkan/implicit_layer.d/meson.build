# Outside the loader's own folders, so only the recorder's programs find it. It names the library by
# its soname: that is preloaded, in whichever width the program has.
fs.copyfile('perfquery.json',
  install: true,
  install_dir: private_libdir / 'vulkan/implicit_layer.d',
)
