//===- main.cpp - The program smem-opt ------------------------------------===//

#include "Commands.h"

int main(int argc, char **argv) { return smem::optMain(argc, argv); }
