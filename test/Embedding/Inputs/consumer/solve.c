// Prints the peak of two buffers that never meet.

#include "smem-c/Solver.h"

#include <stdio.h>

int main(void) {
  SmemProblem problem = smemProblemCreate();
  smemProblemAddInterval(problem, smemProblemAddBuffer(problem, 64, 16), 0, 4);
  smemProblemAddInterval(problem, smemProblemAddBuffer(problem, 48, 16), 4, 8);
  SmemSolution solution = smemSolve(problem, (SmemSolverOptions){0});
  printf("%d\n", (int)smemSolutionGetPeak(solution));
  smemSolutionDestroy(solution);
  smemProblemDestroy(problem);
}
