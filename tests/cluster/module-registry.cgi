#!/bin/sh
# The module registry protocol for one private module. source-servers runs it, and sets TOKEN.

if [ "${HTTP_AUTHORIZATION:-}" != "Bearer $TOKEN" ]; then
  printf 'Status: 401\r\nWWW-Authenticate: Bearer\r\n\r\n'
  exit
fi

case $PATH_INFO in
/acme/greeting/null/versions)
  printf 'Content-Type: application/json\r\n\r\n{"modules": [{"versions": [{"version": "1.0.0"}]}]}\n'
  ;;
/acme/greeting/null/1.0.0/download)
  printf 'Status: 204\r\nX-Terraform-Get: /public/greeting.tar.gz\r\n\r\n'
  ;;
*) printf 'Status: 404\r\n\r\n' ;;
esac
