ringcheck_library(member bytes.cpp driver.cpp frame.cpp lease.cpp life.cpp links.cpp member.cpp output.cpp
                  settings.cpp stored_state.cpp voter.cpp)
target_link_libraries(ringcheck_member PUBLIC ringcheck::model)
ringcheck_uses(member fmt::fmt)
