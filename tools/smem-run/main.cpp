//===- main.cpp - The program smem-run ------------------------------------===//

#include "Commands.h"

int main(int argc, char **argv) { return smem::runMain(argc, argv); }
