dygraphs = ''
foreach folder : ['/usr/share/javascript/dygraphs', get_option('prefix') / 'share/javascript/dygraphs']
  if fs.is_file(folder / 'dygraph.min.js')
    dygraphs = folder
  endif
endforeach
has_html = get_option('html').require(dygraphs != '',
  error_message: 'install libjs-dygraphs, or put dygraph.min.js and dygraph.css in PREFIX/share/javascript/dygraphs',
).allowed()
summary('The frame analyzer\'s page', has_html, bool_yn: true)
if not has_html
  subdir_done()
endif

analysis_sources += files(
  'calls.c',
  'compared-runs.c',
  'document.c',
  'experiments.c',
  'extremes.c',
  'findings.c',
  'frames.c',
  'kept-frames.c',
  'lanes.c',
  'listings.c',
  'page.c',
  'pictures.c',
  'samples.c',
  'stacks.c',
  'states.c',
  'tables.c',
  'values.c',
)

# The scripts share one scope; page.js starts them, so it comes last.
scripts = [dygraphs / 'dygraph.min.js']
foreach name : ['dom', 'format', 'equation', 'model', 'address', 'grid', 'counters', 'graph',
  'pictures', 'experiments', 'summary', 'frame', 'calls', 'state', 'call', 'flame',
  'lanes', 'tracks', 'timeline', 'kernels', 'tables', 'changes', 'about', 'page']
  scripts += 'page/@0@.js'.format(name)
endforeach

foreach name, inputs : {
  'template': ['page/page.html'],
  'style': [dygraphs / 'dygraph.css', 'page/page.css'],
  'script': scripts,
}
  analysis_sources += custom_target(
    input: inputs,
    output: 'embedded-@0@.c'.format(name),
    command: [embed, '@OUTPUT@', 'html_' + name, '@INPUT@'],
  )
endforeach
analysis_dependencies += declare_dependency(compile_args: '-DHAVE_HTML')
