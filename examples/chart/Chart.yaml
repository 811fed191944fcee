apiVersion: v2
name: notes
description: A small application with a migration, for the guide from Helm.
version: 0.1.0
