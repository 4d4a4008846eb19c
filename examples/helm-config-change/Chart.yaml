apiVersion: v2
name: config-change
description: Restarts one container in place whenever its configuration changes.
version: 0.1.0
