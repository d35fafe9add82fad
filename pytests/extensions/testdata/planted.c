#define _GNU_SOURCE
#include "planted.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

bool planted(const char* name) {
  Dl_info module;
  if (!dladdr((const void*)planted, &module)) return false;
  const char* slash = strrchr(module.dli_fname, '/');
  const int folder_length = slash ? (int)(slash - module.dli_fname) + 1 : 0;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*sfaults.txt", folder_length, module.dli_fname);

  FILE* list = fopen(path, "r");
  if (!list) return false;
  bool found = false;
  for (char line[100]; !found && fscanf(list, "%99s", line) == 1;) found = strcmp(line, name) == 0;
  fclose(list);
  return found;
}
