smem_add_library(SmemLayout Shuffles.cpp Staging.cpp TileLayout.cpp)
