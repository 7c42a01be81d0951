//===- measure-process.cpp - What a command costs -------------------------===//
//
// Prints a command's CPU seconds, wall seconds and peak memory in KiB. A child
// of the benchmark itself would inherit the benchmark's peak memory, and GNU
// time rounds to 10 ms, which is more than many problems take.
//
//===----------------------------------------------------------------------===//

#include <chrono>
#include <cstdio>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double getSeconds(timeval time) {
  return static_cast<double>(time.tv_sec) +
         1e-6 * static_cast<double>(time.tv_usec);
}

int main(int argc, char **argv) {
  constexpr int kFailed = 127;
  auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  int status = 0;
  rusage usage = {};
  if (argc < 2 ||
      posix_spawnp(&child, argv[1], nullptr, nullptr, argv + 1, environ) != 0 ||
      wait4(child, &status, 0, &usage) < 0) {
    std::fputs("cannot run the command\n", stderr);
    return kFailed;
  }
  std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  std::printf("%f %f %ld\n",
              getSeconds(usage.ru_utime) + getSeconds(usage.ru_stime),
              wall.count(), usage.ru_maxrss);
  return WIFEXITED(status) ? WEXITSTATUS(status) : kFailed;
}
