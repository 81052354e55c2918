cmake_minimum_required(VERSION 3.28)
project(cupel_embed LANGUAGES CXX)

find_package(cupel REQUIRED)
add_executable(cupel_embed main.cc)
target_link_libraries(cupel_embed PRIVATE cupel::cupel)
