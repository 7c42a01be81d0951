//===- Commands.h - The tools, as functions ---------------------*- C++ -*-===//
//
// A program and the Python package both call these. Each declares its options
// when it is called, so a process can call one of them, once.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_TOOLS_COMMANDS_H
#define SMEM_TOOLS_COMMANDS_H

namespace smem {

int optMain(int argc, char **argv);
int runMain(int argc, char **argv);

} // namespace smem

#endif // SMEM_TOOLS_COMMANDS_H
