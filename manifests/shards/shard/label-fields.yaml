# This has a label with `includeSelectors` reach the controllers' selectors too.
commonLabels:
- kind: CompositeController
  path: spec/parentResource/labelSelector/matchLabels
  create: true
