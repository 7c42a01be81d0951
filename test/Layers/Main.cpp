//===- Main.cpp - For programs that only have to link ---------------------===//

int main() { return 0; }
