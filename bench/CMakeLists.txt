add_executable(mpnet_bench_worker EXCLUDE_FROM_ALL peak.cpp worker.cpp)
target_link_libraries(mpnet_bench_worker PRIVATE mpnet::mpnet mpnet_warnings Threads::Threads)

add_executable(mpnet_task_worker task_worker.cpp)
target_link_libraries(mpnet_task_worker PRIVATE mpnet::mpnet mpnet_warnings)
