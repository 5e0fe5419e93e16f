# Builds llama-cpp-python for the tests in a fraction of the time: only the library that the backend
# calls, with only the arithmetic optimised. tox.ini passes this file to its build.
if(PROJECT_NAME STREQUAL "llama_cpp")
    set(LLAVA_BUILD OFF)
elseif(PROJECT_NAME STREQUAL "llama.cpp")
    set(LLAMA_BUILD_COMMON OFF)
    set(CMAKE_CXX_FLAGS_RELEASE -O0)
elseif(PROJECT_NAME STREQUAL "ggml")
    set(CMAKE_CXX_FLAGS_RELEASE -O1)
endif()
