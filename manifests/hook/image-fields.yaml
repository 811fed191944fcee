# Makes an overlay's `images` entry change the annotation too, so that runners use the same binary as the hook.
images:
- kind: Deployment
  path: spec/template/metadata/annotations/terrace.dev\/image
