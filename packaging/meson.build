python = find_program('python3')
datadir = get_option('datadir')
docdir = datadir / 'doc/perfquery'

# As in the source tree, so that the README's links hold.
install_data('../CHANGELOG.md', '../LICENSE', '../README.md', install_dir: docdir)
install_subdir(meson.project_source_root() / 'docs', install_dir: docdir)
install_subdir(meson.project_source_root() / 'examples', install_dir: docdir,
  exclude_files: 'meson.build')

if intel_xml.length() > 0
  custom_target('mesa-notice',
    input: files('notice.py', mesa_source / 'src/intel/perf/gen_perf.py'),
    output: 'NOTICE-mesa',
    command: [python, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: docdir,
  )
endif

# All of these are made from what perfquery-cli prints for --help, so that they cannot drift.
man = get_option('man').require(meson.can_run_host_binaries(),
  error_message: 'the manual is made by running perfquery-cli')
if man.allowed()
  generate = [python, files('manuals.py'), cli]
  pages = ['perfquery-cli.1']
  foreach word : verb_lines.split()
    pages += 'perfquery-cli-@0@.1'.format(word.split('(')[1].split(')')[0])
  endforeach

  foreach product : [
      ['man', pages, get_option('mandir') / 'man1'],
      ['bash', 'perfquery-cli', datadir / 'bash-completion/completions'],
      ['zsh', '_perfquery-cli', datadir / 'zsh/site-functions'],
      ['fish', 'perfquery-cli.fish', datadir / 'fish/vendor_completions.d'],
    ]
    custom_target(product[0],
      output: product[1],
      command: [generate, product[0], '@OUTDIR@'],
      depend_files: files('completions.py', 'helptext.py', 'manpages.py'),
      env: {'PYTHONDONTWRITEBYTECODE': '1'},
      install: true,
      install_dir: product[2],
    )
  endforeach
endif
