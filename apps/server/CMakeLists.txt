add_library(mpnet_server STATIC)
target_link_libraries(mpnet_server PUBLIC mpnet_results PRIVATE mpnet_warnings)
if(NOT MPNET_BUILD_SERVER)
  target_sources(mpnet_server PRIVATE no_server.cpp)
  return()
endif()

target_sources(mpnet_server PRIVATE
  access.cpp batcher.cpp body.cpp connection.cpp errors.cpp front_desk.cpp head_routes.cpp
  job_queue.cpp listener.cpp log.cpp metrics.cpp ollama_routes.cpp openai_routes.cpp openapi.cpp
  operations.cpp routes.cpp served_model.cpp server.cpp service.cpp tei_routes.cpp)
target_include_directories(mpnet_server SYSTEM PRIVATE ${MPNET_BOOST_HEADERS})
target_link_libraries(mpnet_server PRIVATE Threads::Threads)
mpnet_embed_text(mpnet_server schemas.json schemas.h kSchemas)
