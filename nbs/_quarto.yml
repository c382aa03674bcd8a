# tools/site.py renders a scratch copy of this directory, and writes sidebar.yml there.
project:
  type: website
  resources: [katex/, site.js]
execute:
  enabled: false
format:
  html:
    theme: default
    css: site.css
    toc: true
    lang: en-US
    include-after-body: {text: '<script type="module" src="/site.js"></script>'}
    code-overflow: scroll
    grid: {body-width: 880px}
    html-math-method: {method: katex, url: /katex/}
website:
  title: manifold_dr
  search: true
  page-navigation: true
  favicon: figures/label_photographs-map-1.png
  sidebar:
    style: docked
    collapse-level: 1
metadata-files: [sidebar.yml]
