apiVersion: v2
name: shop
description: Has the shapes that public charts have, and logs each hook to /world/log.
version: 1.0.0
