#include "run.h"

int main(int argc, char** argv) { return mpnet::cli::run({argv + 1, argv + argc}); }
