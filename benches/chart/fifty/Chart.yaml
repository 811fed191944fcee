apiVersion: v2
name: fifty
description: Five services of ten objects each, for the comparison with Helm.
version: 1.0.0
